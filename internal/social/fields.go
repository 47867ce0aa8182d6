package social

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"tabmux/internal/observe"
	"tabmux/internal/page"
)

const maxText = 12000

// shape is a kind of thing on a page. The page script reads it too: see script/scrape.js.
type shape struct {
	Selector string           `json:"selector"`
	Foreign  string           `json:"foreign"`
	Nests    bool             `json:"nests"`
	Links    []string         `json:"links"`
	Needs    []string         `json:"needs"`
	Fields   map[string]field `json:"fields"`
}

type field struct {
	From      []string       `json:"from"`
	Attribute string         `json:"attribute"`
	Foreign   bool           `json:"foreign"`
	Pattern   *regexp.Regexp `json:"pattern,omitzero"`
	As        string         `json:"as"`
	Max       int            `json:"max"`
}

// Item is a card, a post or a comment, by the fields of its site.
type Item map[string]any

// item returns nil for what has none of the fields that the shape needs.
func (s shape) item(found page.Scraped) Item {
	item, cut, usable := Item{}, false, false
	for name, f := range s.Fields {
		value, clipped := f.value(found.Fields[name])
		if cut = cut || clipped; value == nil {
			continue
		}
		usable = usable || value != false && slices.Contains(s.Needs, name)
		into := item
		if group, inner, nested := strings.Cut(name, "."); nested {
			if item[group] == nil {
				item[group] = Item{}
			}
			into, name = item[group].(Item), inner
		}
		into[name] = value
	}
	if cut {
		item["truncated"] = true
	}
	return map[bool]Item{true: item}[usable]
}

// value is nil for what the page does not have.
func (f field) value(texts []string) (value any, cut bool) {
	switch {
	case f.As == "flag":
		return len(texts) > 0, false
	case f.As == "count" && len(texts) > 0:
		return count(texts[0]), false
	}
	var all []string
	for _, text := range texts {
		if f.Pattern != nil {
			text = f.Pattern.FindString(text)
		}
		if text != "" && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	limit := cmp.Or(f.Max, maxText)
	switch {
	case all == nil:
		return nil, false
	case f.As == "list":
		return all[:min(len(all), limit)], len(all) > limit
	}
	text := observe.Clip(all[0], limit)
	return text, text != all[0]
}

var (
	counted = regexp.MustCompile(`(\d(?:[\d.,]|[\s\pZ]\d)*)[\s\pZ]*(?:([kmbw])\b|([千万萬亿億]))?`)
	units   = map[string]float64{"k": 1e3, "千": 1e3, "w": 1e4, "万": 1e4, "萬": 1e4, "m": 1e6, "亿": 1e8, "億": 1e8, "b": 1e9}
)

// count reads 1,234, 1.2K and 1.2万. Sites show a word, or nothing, in place of 0.
func count(text string) int64 {
	m := counted.FindStringSubmatch(strings.ToLower(width.Fold.String(text)))
	if m == nil {
		return 0
	}
	unit, scaled := units[m[2]+m[3]]
	groups := strings.FieldsFunc(m[1], func(r rune) bool { return r < '0' || r > '9' })
	if last := len(groups) - 1; scaled && last > 0 && len(groups[last]) < 3 {
		groups[last] = "." + groups[last]
	}
	n, _ := strconv.ParseFloat(strings.Join(groups, ""), 64)
	return int64(math.Round(min(n*max(unit, 1), 1e15)))
}
