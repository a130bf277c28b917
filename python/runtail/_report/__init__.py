"""One self-contained page about a sweep: `content` reads and draws, and `page` writes the HTML."""
