package main

import (
	"testing"

	"agentd/lib/testkit/script"
)

func TestScripts(t *testing.T) { script.Run(t) }
