format: 1
id: bare
title: bare
todo: Drafted from text, and never run. Settle and remove every `todo`, then prove the lab with `lab test`.
steps:
  - id: step-1
    title: First ask for the version
    todo: Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      First ask for the version:

          $ kubectl version --client
          Client Version: v1.37.2
    do:
      - run: kubectl version --client
  - id: step-2
    title: Then wait, and edit
    todo: Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      Then wait, and edit.

      ```
      $ sleep 30
      $ kubectl edit deployment web
      ```
    do:
      - run: sleep 30
      - run: kubectl edit deployment web
        todo: 'This wants a terminal. Add `tty: true` and `send`, or use a command that needs none.'
  - id: step-3
    title: Here is a picture
    todo:
      - The code that starts "graph TD" is neither a command, a named file nor a command's output.
      - Nothing here is asked of a person. Add a `verify`, or let `lab import --run` draft one.
    text: |
      Here is a picture.

      ```mermaid
      graph TD
      ```

      Use a tool of your own:

      ```
      frobnicate --all
      ```
    do:
      - run: frobnicate --all
        todo: The guest has no program `frobnicate`. Do without it, or bring it in `files` and install it in `setup`.
