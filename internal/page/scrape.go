package page

import "context"

// Scraping is what a page shows of some shapes and signs, by their names. script/scrape.js has their form.
type Scraping struct {
	URL   string               `json:"url"`
	Signs map[string]bool      `json:"signs"`
	Found map[string][]Scraped `json:"found"`
}

// Scraped is one element of a shape.
type Scraped struct {
	Fields map[string][]string `json:"fields"`
	Links  []*Anchor           `json:"links"`
}

// Anchor is a link in it.
type Anchor struct {
	Href string `json:"href"`
	ID   int    `json:"id"`
	doc  *document
}

// Target gives the link a ref.
func (a *Anchor) Target() Target { return Target{ref: a.doc.tab.Refs.number(a.doc, a.ID)} }

// Scrape looks in the page itself, and in none of its frames.
func (t *Tab) Scrape(ctx context.Context, shapes map[string]any, signs map[string]string) (s Scraping, err error) {
	err = t.reading(ctx, Target{}, func(ctx context.Context, main *document) error {
		s = Scraping{}
		main.need(reading)
		err := main.call(ctx, "scrape", args{"shapes": shapes, "signs": signs}, &s)
		for _, found := range s.Found {
			for _, one := range found {
				for _, a := range one.Links {
					a.doc = main
				}
			}
		}
		return err
	})
	return s, err
}
