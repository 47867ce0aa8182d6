package op

import (
	"fmt"
	"strings"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/page"
	"tabmux/internal/social"
)

// Result is the reply to an operation.
type Result struct {
	Error        *fault.Error     `json:"error,omitempty"`
	Refused      bool             `json:"refused,omitzero"` // for wrong arguments, before anything ran
	Did          string           `json:"did,omitempty"`
	Steps        []Result         `json:"steps,omitempty"` // of a batch
	Skipped      bool             `json:"skipped,omitzero"`
	Value        string           `json:"value,omitempty"`  // of a script, as JSON
	Output       string           `json:"output,omitempty"` // of a tool that only reads
	Warning      *hub.RateWarning `json:"warning,omitempty"`
	Tabs         []hub.TabInfo    `json:"tabs,omitzero"`
	View         *page.View       `json:"view,omitempty"`
	Notes        []string         `json:"notes,omitempty"`
	Images       [][]byte         `json:"images,omitempty"` // PNG
	Path         string           `json:"path,omitempty"`   // of a saved file
	LastRef      int              `json:"lastRef,omitzero"`
	Unsaved      []byte           `json:"unsaved,omitempty"`        // a picture that a caller on another machine is to save at Path
	Backend      string           `json:"browserBackend,omitempty"` // remote or local, with --fallback
	social.Reply                  // of a site reader

	acted bool // the reply is to say what changed
	quiet bool // but need not say that nothing did
}

// Public is the result as JSON gives it to a program.
type Public struct {
	OK   bool   `json:"ok"`
	Text string `json:"text"`
	Result
}

// Text is the result as an agent reads it.
func (r Result) Text() string {
	var lines []string
	add := func(text string) {
		if text != "" {
			lines = append(lines, text)
		}
	}
	if r.Error != nil {
		add(r.Error.Error())
	}
	if r.RetrySafe != nil && !*r.RetrySafe {
		add("(do not retry before that is dealt with)")
	}
	if r.Skipped {
		add("skipped")
	}
	add(r.Did)
	add(r.Value)
	add(r.Output)
	for i, step := range r.Steps {
		text := step.Text()
		if step.View != nil || step.Tabs != nil {
			text = "ok\n" + text
		}
		add(fmt.Sprintf("%d. %s", i+1, text))
	}
	if r.Tabs != nil && len(r.Tabs) == 0 {
		add("no tab is open")
	}
	for _, tab := range r.Tabs {
		add(page.Heading(tab.ID, tab.Title, tab.URL))
	}
	for _, tab := range r.Tabs {
		if tab.Locked {
			add("(locked to " + tab.ID + ")")
		} else if tab.Current && len(r.Tabs) > 1 {
			add("(current: " + tab.ID + ")")
		}
	}
	if v := r.View; v != nil {
		if v.Headed {
			add(page.Heading(v.Tab, v.Title, v.URL))
		}
		add(v.Text)
	}
	if r.Warning != nil && !r.Warning.Blocked {
		add(r.Warning.Message)
	}
	lines = append(lines, r.Notes...)
	if r.Backend != "" {
		add("(browser: " + r.Backend + ")")
	}
	return strings.Join(lines, "\n")
}
