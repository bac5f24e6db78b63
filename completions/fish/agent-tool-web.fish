# Made by agent-tool-web --completion fish.
complete -c agent-tool-web -l describe -d 'print the tools and their schemas as JSON'
complete -c agent-tool-web -l state -r -d 'keep everything in DIR (default: ~/.local/state/agent)'
complete -c agent-tool-web -l completion -x -a 'bash zsh fish' -d 'print the completion script for SHELL: bash, zsh or fish'
complete -c agent-tool-web -l help -s h -d 'show help'
complete -c agent-tool-web -l version -d 'print the version'
