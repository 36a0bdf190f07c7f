fragment: ontology-lens
description: One lens reads a draft ontology, and says what the explorer should look at next.
substitutions: [lens, stage, draft]
node:
  capability: "lens-{{ with.lens }}"
  optional: true
  prompt: |
    An explorer is building an ontology of this repository, and is at the stage "{{ with.stage }}". Structure means
    entities, enums, relations and properties. Behaviour means states, commands, queries, policies and flows.

    Your subject is the draft in {{ with.draft }}

    Read only that, and not the source: what you cannot tell from the draft is what it lacks. In your
    `sw done --summary`, give at most five directions for this stage. Each names a fact's id or a module, and says what
    to check, to look for, or to mark as less certain. If your lens finds nothing, say "Nothing to add."
