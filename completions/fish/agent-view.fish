# Made by agent-view --completion fish.
complete -c agent-view -l listen -r -d 'listen at ADDR (default: 127.0.0.1:7717)'
complete -c agent-view -l hosts -r -d 'also answer to the host NAMES, separated by commas'
complete -c agent-view -l env-file -r -d 'also read settings and keys from FILE'
complete -c agent-view -l state -r -d 'keep everything in DIR (default: ~/.local/state/agent)'
complete -c agent-view -l completion -x -a 'bash zsh fish' -d 'print the completion script for SHELL: bash, zsh or fish'
complete -c agent-view -l help -s h -d 'show help'
complete -c agent-view -l version -d 'print the version'
