# Made by agent-tool-fs --completion fish.
complete -c agent-tool-fs -l describe -d 'print the tools and their schemas as JSON'
complete -c agent-tool-fs -l state -r -d 'keep everything in DIR (default: ~/.local/state/agent)'
complete -c agent-tool-fs -l completion -x -a 'bash zsh fish' -d 'print the completion script for SHELL: bash, zsh or fish'
complete -c agent-tool-fs -l help -s h -d 'show help'
complete -c agent-tool-fs -l version -d 'print the version'
