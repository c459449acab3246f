"""Two branches' histories made one.

`branches` finds the two sides in git, `fields` and `cases` decide what each case becomes, `replay` puts the other
side's revisions after ours, and `finish` writes the result. `tangles` recovers the sides when git cannot give them.
`ancestors` and `gaps` mend a history that a revert or a checkout of single files has left with holes.
"""
