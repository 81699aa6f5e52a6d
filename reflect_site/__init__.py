"""The site: actions, and the commands, pages and background work that call them."""
