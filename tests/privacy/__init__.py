"""No secret, password or payload shows where hookonce writes, whatever fails."""
