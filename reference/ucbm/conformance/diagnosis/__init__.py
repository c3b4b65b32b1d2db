"""Which known fault or freedom reproduces what an implementation did."""
