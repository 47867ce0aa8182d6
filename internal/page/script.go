package page

import (
	"embed"
	"io/fs"
	"regexp"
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
	imports := regexp.MustCompile(`(?ms)^import \{.*?\} from "\./(\w+\.js)";$`)
	unneeded := regexp.MustCompile(`(?m)^export |^\s*//.*|^\s*/\*\*(?:[^*]|\*[^/])*\*/$|^ +`)
	var all strings.Builder
	seen := map[string]bool{}
	var paste func(name string)
	paste = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		source, err := fs.ReadFile(modules, "script/"+name)
		if err != nil {
			panic(err)
		}
		for _, m := range imports.FindAllSubmatch(source, -1) {
			paste(string(m[1]))
		}
		all.Write(unneeded.ReplaceAll(imports.ReplaceAll(source, nil), nil))
	}
	paste("main.js")
	// An element with the id "tabmux" is a global too, but not an own property.
	return `"use strict";if(!Object.hasOwn(globalThis,"tabmux")){` + all.String() + "}tabmux"
})

// Warm prepares the page script, which can be done while a browser starts.
func Warm() { script() }
