package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	smallPage        = "tutorial/index.html"
	largePage        = "library/stdtypes.html"
	hugePage         = "genindex-all.html"
	largeCounterPage = "library/stdtypes-with-counter.html"
)

var o200k = codec.NewO200kBase()

// trial is one contender's round. Its methods panic with a failure, which attempt recovers.
type trial struct {
	*setup
	driver
	ctx     context.Context
	dir     string
	reads   bool // it has the verb read
	record  samples
	replies []string // of the task that is being timed
}

type failure struct{ error }

func attempt(tasks func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p
		default:
			panic(p)
		}
	}()
	tasks()
	return nil
}

func measure(ctx context.Context, s *setup, c contender, dir string, record samples) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	t := &trial{setup: s, ctx: ctx, dir: dir, record: record, reads: c.ours && c.door != "CLI"}
	err := attempt(func() {
		t.timed("Cold start to first view", false, func() {
			d, err := c.start(ctx, s, dir)
			t.check(err)
			t.driver = d
			t.visit(smallPage, "Whetting Your Appetite")
		})
		t.toolList()
		t.navigation()
		if c.door != "CDP" {
			t.counter()
			t.form()
			t.pages()
		}
	})
	if t.driver != nil {
		t.close()
	}
	if err != nil || c.door != "MCP" {
		return err
	}
	return fourSessions(ctx, s, c, dir+"-4", record)
}

func (t *trial) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (t *trial) expect(text string, parts ...string) {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.check(fmt.Errorf("the work was not done: no %q in %.300q", part, text))
		}
	}
}

func (t *trial) call(v verb, args ...string) string {
	text, err := t.do(t.ctx, v, args...)
	if errors.Is(err, errUnable) && v == step {
		return t.call(click, args...) + t.call(view)
	}
	t.check(err)
	t.replies = append(t.replies, text)
	return text
}

// timed records a task's time and, with tokens, the size of all its replies.
func (t *trial) timed(name string, tokens bool, task func()) {
	t.replies = nil
	start := time.Now()
	task()
	t.record.add(name, "ms", float64(time.Since(start).Microseconds())/1000)
	if tokens {
		t.tokens(name, strings.Join(t.replies, "\n"))
	}
}

func (t *trial) tokens(name, text string) {
	n, err := o200k.Count(text)
	t.check(err)
	t.record.add(name, "tokens", float64(n))
}

// seeing returns a reply that shows the text: the one given, or else a view.
func (t *trial) seeing(reply, text string) string {
	if !strings.Contains(reply, text) {
		reply = t.call(view)
		t.expect(reply, text)
	}
	return reply
}

func (t *trial) visit(path, text string) string { return t.seeing(t.call(open, t.site+path), text) }

// ref finds a control in any contender's notation.
func (t *trial) ref(text, role, name string) string {
	control := role + ` "\s*` + regexp.QuoteMeta(name) + `\s*"`
	m := regexp.MustCompile(`\[(e\d+) ` + control + `|uid=(\S+) ` + control + `|` + control + `.*?ref=(\w+)`).FindStringSubmatch(text)
	if m == nil {
		t.check(fmt.Errorf("no %s %q in %.300q", role, name, text))
	}
	return m[1] + m[2] + m[3]
}

func (t *trial) toolList() {
	if m, ok := t.driver.(*mcpClient); ok {
		list, err := m.ListTools(t.ctx, nil)
		t.check(err)
		text, err := json.Marshal(list.Tools)
		t.check(err)
		t.tokens("Tool list", string(text))
	}
}

func (t *trial) navigation() {
	for i := range 7 {
		t.visit("pages/counter.html", "Count: 0")
		t.timed("Navigate and have the view", false, func() { t.visit(smallPage+"?"+strconv.Itoa(i), "Whetting Your Appetite") })
	}
	for range 7 {
		_ = os.Remove(filepath.Join(t.dir, "shot.png"))
		var picture string
		t.timed("Screenshot", false, func() { picture = t.call(shoot) })
		saved, _ := os.ReadFile(filepath.Join(t.dir, "shot.png"))
		if len(picture)+len(saved) < 20_000 {
			t.check(errors.New("the screenshot is blank"))
		}
	}
}

// steps clicks a counter's button, and checks each updated view.
func (t *trial) steps(name, path string, times int) (view string) {
	view = t.visit(path, "Count: 0")
	button := t.ref(view, "button", "Add one")
	for n := 1; n <= times; n++ {
		t.timed(name, true, func() { t.seeing(t.call(step, button), "Count: "+strconv.Itoa(n)) })
	}
	return view
}

func (t *trial) counter() {
	const times = 9
	first := t.steps("Step: click and have the updated view", "pages/counter.html", times)
	button, field := t.ref(first, "button", "Add one"), t.ref(first, "textbox", "Note")
	for n := range times {
		t.timed("Click", false, func() { t.call(click, button) })
		t.timed("Type", false, func() { t.call(fill, field, "A short note, no. "+strconv.Itoa(n)) })
	}
	t.expect(t.call(whole), "Count: "+strconv.Itoa(2*times), "A short note, no. "+strconv.Itoa(times-1))
}

func (t *trial) form() {
	for range 2 {
		t.lastOrder.Store("")
		t.timed("10-step form task", true, func() {
			seen := t.visit("pages/form.html", "Full name")
			t.call(fill, t.ref(seen, "textbox", "Full name"), "Mina Park")
			t.call(fill, t.ref(seen, "textbox", "Email"), "mina@example.com")
			t.call(pick, t.ref(seen, "combobox", "Country"), "Kenya")
			t.call(click, t.ref(seen, "checkbox", "Send me news"))
			seen = t.seeing(t.call(step, t.ref(seen, "button", "Continue")), "Postcode")
			t.call(fill, t.ref(seen, "textbox", "Street"), "12 Harbour Road")
			t.call(fill, t.ref(seen, "textbox", "City"), "Mombasa")
			t.call(fill, t.ref(seen, "textbox", "Postcode"), "80100")
			t.call(click, t.ref(seen, "checkbox", "Express delivery"))
			t.seeing(t.call(step, t.ref(seen, "button", "Place order")), "Order placed")
		})
		t.expect(t.lastOrder.Load().(string), "Mina Park|mina@example.com|Kenya|on|12 Harbour Road|Mombasa|80100|on")
	}
}

func (t *trial) pages() {
	for _, p := range []struct{ size, path, first, last string }{
		{"small", smallPage, "Whetting Your Appetite", "The Customization Modules"},
		{"large", largePage, "Truth Value Testing", "you should therefore provide a singleton tuple"},
		{"huge", hugePage, "Symbols", "ZoneInfoNotFoundError"},
	} {
		if p.size == "large" {
			t.steps("Step on the large page", largeCounterPage, 3)
		}
		t.call(open, t.site+p.path)
		for range 3 {
			t.timed("Whole-page snapshot, "+p.size, true, func() { t.expect(t.call(whole), p.first, p.last) })
		}
		for i := 0; i < 3 && p.size == "large" && t.reads; i++ {
			t.timed("Markdown, large", true, func() { t.expect(t.call(read), p.first, p.last) })
		}
		if p.size != "small" {
			t.timed("Default view, "+p.size, true, func() { t.expect(t.call(view), p.first) })
			if mb := memory(t.dir, false); mb > 0 {
				t.record.add("Own memory after the "+p.size+" page", "MB", mb)
			}
		}
	}
}
