# Made by agent-tool-sh --completion fish.
complete -c agent-tool-sh -l describe -d 'print the tools and their schemas as JSON'
complete -c agent-tool-sh -l state -r -d 'keep everything in DIR (default: ~/.local/state/agent)'
complete -c agent-tool-sh -l completion -x -a 'bash zsh fish' -d 'print the completion script for SHELL: bash, zsh or fish'
complete -c agent-tool-sh -l help -s h -d 'show help'
complete -c agent-tool-sh -l version -d 'print the version'
