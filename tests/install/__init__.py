"""Installs the packages as users do, in empty folders outside the checkout, and uses them there."""
