"""Takes in a personnel export, which is a sheet and photos, and writes one.

An import has three steps.

1. Read. `reading` turns a file into tables, and `rows` turns those into each row's details.
2. Plan. `planning` matches rows to people (`matching`), works out what the sheet itself has changed
   (`three_way`), looks at the photos (`faces`), and tries it all out in a transaction that it then
   undoes. The result is a `Plan`.
3. Apply. `applying` takes the plan's steps again, if the site is still as the plan found it.

Whatever could be read in two ways is a question (`answers`). A plan with an open question cannot be
applied.
"""
