"""The optional link to an MQTT broker. It runs beside the door, which never imports it."""
