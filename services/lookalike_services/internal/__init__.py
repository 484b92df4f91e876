"""Generated stubs of the contracts between the services, and of the stored records."""
