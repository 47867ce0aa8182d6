// Command tabmux lets agents, scripts and a person share one logged-in Chrome.
package main

import (
	"os"

	"tabmux/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
