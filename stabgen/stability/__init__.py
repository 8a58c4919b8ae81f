"""The one engine that measures stability, for simulations and audits alike."""
