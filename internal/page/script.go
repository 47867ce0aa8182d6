package page

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
)

//go:embed script/*.js
var modules embed.FS

//go:embed open.js
var openWrapper string

const (
	world   = "tabmux"
	binding = "tabmuxTell"
)

// The parts of the page script that a document gets only when it needs them.
const (
	programs = "programs.js"
	company  = "company.js"
	reading  = "reading.js"
)

var parts = []string{programs, company, reading}

// scripts is the page script as classic scripts, by their entry. CDP injects no modules, so each file is pasted
// after those that it imports, into one block, where a name that is used twice is a syntax error. A part gets
// what it imports from the main one through tabmux.shared.
var scripts = sync.OnceValue(func() map[string]string {
	main := &paster{pasted: map[string]bool{}}
	main.paste("main.js")
	all := map[string]string{}
	var shared []string
	for _, name := range parts {
		part := &paster{pasted: map[string]bool{}, main: main}
		part.paste(name)
		names := slices.Compact(slices.Sorted(slices.Values(part.borrowed)))
		all[name] = `"use strict";if(tabmux.lacks("` + name + `")){const {` + strings.Join(names, ",") + "}=tabmux.shared;" + part.String() + "}"
		shared = append(shared, names...)
	}
	// An element with the id "tabmux" is a global too, but not an own property.
	all["main.js"] = `"use strict";if(!Object.hasOwn(globalThis,"tabmux")){` + main.String() + "tabmux.shared={" + strings.Join(slices.Compact(slices.Sorted(slices.Values(shared))), ",") + "}}tabmux"
	return all
})

func script() string { return scripts()["main.js"] }

// need loads a part ahead of the calls that follow.
func (d *document) need(part string) {
	if _, had := d.parts.LoadOrStore(part, true); !had {
		cdp.Start(d.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{FunctionDeclaration: "function(){" + scripts()[part] + "}", ObjectID: d.object})
	}
}

type paster struct {
	strings.Builder
	pasted   map[string]bool
	main     *paster
	borrowed []string // from main
}

// paste relies on Biome's layout: imports come first. Comments are left out because every frame loads the script.
func (p *paster) paste(name string) {
	if p.pasted[name] {
		return
	}
	p.pasted[name] = true
	source, err := modules.ReadFile("script/" + name)
	if err != nil {
		panic(err)
	}
	importing, commenting := "", false
	for line := range strings.Lines(string(source)) {
		line = strings.TrimSpace(line)
		switch {
		case importing != "" || strings.HasPrefix(line, "import {"):
			importing += line
			names, from, last := strings.Cut(strings.TrimSuffix(importing, `";`), `} from "./`)
			if !last {
				continue
			}
			if importing = ""; p.main != nil && p.main.pasted[from] {
				p.borrowed = append(p.borrowed, strings.Fields(strings.ReplaceAll(names[len("import {"):], ",", " "))...)
			} else {
				p.paste(from)
			}
		case commenting || strings.HasPrefix(line, "/**"):
			_, code, last := strings.Cut(line, "*/")
			commenting = !last
			p.WriteString(code + "\n")
		case !strings.HasPrefix(line, "//"):
			p.WriteString(strings.TrimPrefix(line, "export "))
			p.WriteByte('\n')
		}
	}
}
