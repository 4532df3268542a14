"""Takes in a personnel export, which is a sheet and photos, and writes one."""
