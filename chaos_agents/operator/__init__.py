"""The kopf handlers and the injection webhook."""
