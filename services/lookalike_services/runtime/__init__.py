"""What every service needs in order to run: settings, server, channels, errors and logs."""
