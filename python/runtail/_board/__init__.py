"""The board: one page about a sweep, which `runtail serve` keeps live and `runtail report` freezes.

The page in `page/` only asks and draws. `board.Board` gives every answer: the `runs` for the table, `panels` of the
`series` that it has read, and the `ranking`. `server` answers over HTTP, and `snapshot` writes answers into the page.
"""
