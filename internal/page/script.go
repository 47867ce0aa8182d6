package page

import (
	"embed"
	"strings"
	"sync"
)

//go:embed script/*.js
var modules embed.FS

//go:embed open.js
var openWrapper string

const (
	world   = "tabmux"
	binding = "tabmuxTell"
)

// script is the page script as one classic script. CDP injects no modules, so each file is pasted after those
// that it imports, into one block, where a name that is used twice is a syntax error.
var script = sync.OnceValue(func() string {
	var all strings.Builder
	paste(&all, "main.js", map[string]bool{})
	// An element with the id "tabmux" is a global too, but not an own property.
	return `"use strict";if(!Object.hasOwn(globalThis,"tabmux")){` + all.String() + "}tabmux"
})

// paste relies on Biome's layout: imports come first.
// Comments are left out because every frame loads the script.
func paste(all *strings.Builder, name string, seen map[string]bool) {
	if seen[name] {
		return
	}
	seen[name] = true
	source, err := modules.ReadFile("script/" + name)
	if err != nil {
		panic(err)
	}
	importing, commenting := false, false
	for line := range strings.Lines(string(source)) {
		line = strings.TrimSpace(line)
		switch {
		case importing || strings.HasPrefix(line, "import {"):
			_, imported, last := strings.Cut(line, `} from "./`)
			if importing = !last; last {
				paste(all, strings.TrimSuffix(imported, `";`), seen)
			}
		case commenting || strings.HasPrefix(line, "/**"):
			_, code, last := strings.Cut(line, "*/")
			commenting = !last
			all.WriteString(code)
			all.WriteByte('\n')
		case !strings.HasPrefix(line, "//"):
			all.WriteString(strings.TrimPrefix(line, "export "))
			all.WriteByte('\n')
		}
	}
}
