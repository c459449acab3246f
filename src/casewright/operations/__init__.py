"""Everything that a user can do, each as one function with its checks, its warnings and its answer.

The commands, the workbench's forms and `project.commands` are all derived from these functions' signatures.
"""
