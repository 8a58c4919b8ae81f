"""The few records and protocols that everything else is built from."""
