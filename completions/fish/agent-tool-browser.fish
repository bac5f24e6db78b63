# Made by agent-tool-browser --completion fish.
complete -c agent-tool-browser -l describe -d 'print the tools and their schemas as JSON'
complete -c agent-tool-browser -l state -r -d 'keep everything in DIR (default: ~/.local/state/agent)'
complete -c agent-tool-browser -l completion -x -a 'bash zsh fish' -d 'print the completion script for SHELL: bash, zsh or fish'
complete -c agent-tool-browser -l help -s h -d 'show help'
complete -c agent-tool-browser -l version -d 'print the version'
complete -c agent-tool-browser -n __fish_use_subcommand -f -a login -d 'open a window in which to sign in'
complete -c agent-tool-browser -n '__fish_seen_subcommand_from login' -l profile -r -d 'sign in to the profile NAME'
