"""A chart is laid out once, as marks, and then rendered as SVG or on a matplotlib Figure.

Reports do not use matplotlib's SVG backend. It is slow, its text shrinks on a phone, and it keeps
text as text only through settings that all threads share.
"""
