"""The console: pages for a browser. It asks the daemon for everything, and holds no rule of its own."""
