"""Certify, audit and privately select a user's model."""
