"""One self-contained page about a sweep.

`content` reads and draws, with the `tables` that judge the runs and the `series` from which the page redraws its
curves. `page` writes the HTML.
"""
