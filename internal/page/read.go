package page

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"tabmux/internal/fault"
)

// Article is what a page, or a part of it, gives to read.
type Article struct {
	View
	Main bool // what surrounds the main content has been left out
}

// Article returns the main content as Markdown, or all of a target. With unedited, what the person could have typed
// is left out.
func (t *Tab) Article(ctx context.Context, target Target, unedited bool) (a Article, err error) {
	err = t.reading(ctx, target, func(ctx context.Context, main *document) (err error) {
		d, question := main, args{"unedited": unedited}
		if !target.IsZero() {
			if d, question["target"], err = t.locate(ctx, main, target); err != nil {
				return err
			}
		}
		if a.View = t.heading(main); main.info.Type == "application/pdf" {
			a.Text = unreadPDF
			return nil
		}
		a.Text, a.Main, err = d.markdown(ctx, question)
		return err
	})
	a.Text = t.Redact(a.Text)
	return a, err
}

// markdown reads a document, with its frames in their places.
func (d *document) markdown(ctx context.Context, question args) (text string, main bool, err error) {
	var r struct {
		Text     string `json:"text"`
		Main     bool   `json:"main"`
		Suspects int    `json:"suspects"`
	}
	d.need(reading)
	for again := true; again; {
		err := d.call(ctx, "read", question, &r)
		if again = false; err == nil && r.Suspects > 0 {
			again, err = d.gateClosedRoots(ctx)
		}
		if err != nil {
			return "", false, err
		}
	}
	pieces := strings.Split(r.Text, frameMark)
	for i := 1; i < len(pieces); i += 2 {
		id, _ := leadingNumber(pieces[i])
		if pieces[i] = silentFrame; d.children[id] == nil {
			continue
		}
		inner, innerMain, err := d.children[id].markdown(ctx, args{"unedited": question["unedited"], "all": question["all"] == true || question["target"] != nil})
		if err == nil {
			pieces[i], r.Main = inner, r.Main || innerMain
		} else if !errors.Is(err, errGone) {
			return "", false, err
		}
	}
	return strings.TrimSpace(strings.Join(pieces, "")), r.Main, nil
}

// Read is Article for an agent, maxChars at a time.
func (t *Tab) Read(ctx context.Context, target Target, offset, maxChars int) (View, error) {
	a, err := t.Article(ctx, target, false)
	if err != nil {
		return a.View, err
	}
	a.Headed = true
	budget := max(maxChars-utf8.RuneCountInString(Heading(a.Tab, a.Title, a.URL))-footer, maxChars/2)
	text, next, total := passage(Block(a.Text), offset, budget)
	switch a.Text = text; {
	case next > 0:
		a.Text += fmt.Sprintf("\n(%d more characters: repeat with offset=%d, or raise maxChars)", total-next, next)
	case text == "" && offset > 0:
		return a.View, fault.New(fault.BadRequest, "offset %d is past the end, which is at %d; start again without it", offset, total)
	case text == "":
		a.Text = "(it shows no text)"
	case a.Main:
		a.Text += "\n" + `(main content; target "body" reads all)`
	}
	return a.View, nil
}

// passage returns at most budget characters from offset on, ending with a paragraph or a line where it can. next
// is the offset of the rest, or 0.
func passage(text string, offset, budget int) (part string, next, total int) {
	all := []rune(text)
	rest := all[min(offset, len(all)):]
	if len(rest) <= budget {
		return string(rest), 0, len(all)
	}
	part = string(rest[:budget])
	for _, end := range []string{"\n\n", "\n", " "} {
		if i := strings.LastIndex(part, end); i > len(part)/2 {
			part = part[:i+len(end)]
			break
		}
	}
	return strings.TrimRight(part, "\n"), offset + utf8.RuneCountInString(part), len(all)
}
