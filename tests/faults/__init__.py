"""The fault harness. docs/guarantees.md says what it does and what it found.

It uses hookonce only inside the processes in `apps`. Its senders, faults and checks share no code with it.
"""
