package op

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"tabmux/internal/fault"
	"tabmux/internal/social"
)

const (
	socialSet = "social"
	maxQuery  = 100
)

// reading makes a step of a site reader. A refusal of its arguments has the form of its other failures.
func (c *Call) reading(refusal error, read func(context.Context, social.Reader) (social.Reply, error)) (Step, error) {
	return func(ctx context.Context) (result Result, err error) {
		if err = refusal; err == nil {
			result.Reply, err = read(ctx, social.Reader{Session: c.Session, Navigate: func(ctx context.Context, address string, inNew bool) error {
				opened, err := c.navigate(ctx, address, inNew)
				result.Warning = opened.Warning
				return err
			}})
		}
		if err != nil {
			result.RetrySafe = new(social.RetrySafe(err))
			return result, err
		}
		text, err := json.Marshal(struct {
			OK bool `json:"ok"`
			social.Reply
		}{true, result.Reply}, json.Deterministic(true))
		result.Output = string(text)
		return result, err
	}, nil
}

var _ = define(Op{
	Name: "social_feed", Command: "feed", Positional: "platform query", Example: `x "night trains" --limit 5`, Set: socialSet, ReadOnly: true,
	Summary: "List the home feed of X or Xiaohongshu, or search it. It only reads.",
}, func(c *Call, in struct {
	Platform string `arg:"platform,required" doc:"x or xiaohongshu"`
	Query    string `arg:"query"`
	Limit    int    `arg:"limit" default:"10" range:"1 30"`
},
) (Step, error) {
	query := strings.Join(strings.Fields(in.Query), " ")
	if n := utf8.RuneCountInString(query); n > maxQuery {
		return nil, fault.New(fault.BadRequest, "query takes up to %d characters, not %d", maxQuery, n)
	}
	site, err := social.Named(in.Platform)
	return c.reading(err, func(ctx context.Context, r social.Reader) (social.Reply, error) {
		return r.Feed(ctx, site, query, in.Limit)
	})
})

var _ = define(Op{
	Name: "social_read", Command: "read-post", Positional: "url", Example: "https://x.com/i/status/20", Set: socialSet, ReadOnly: true,
	Summary: "Read one post on X or Xiaohongshu, with its conversation.",
}, func(c *Call, in struct {
	URL   string `arg:"url"`
	Tab   string `arg:"tab" alias:"tabRef" doc:"to read in; without url, the post that it shows"`
	Limit int    `arg:"limit" default:"20" range:"0 40" doc:"of replies"`
},
) (Step, error) {
	link, err := social.ParseLink(in.URL)
	tab := strings.TrimSpace(in.Tab)
	if tab != "" && strings.TrimSpace(in.URL) == "" {
		err = nil
	}
	return c.reading(err, func(ctx context.Context, r social.Reader) (social.Reply, error) {
		return r.Read(ctx, link, tab, in.Limit)
	})
})
