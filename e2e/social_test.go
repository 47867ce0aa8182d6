package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// socialSites answers the real host names, and every other, with the fixtures.
func socialSites(t *testing.T) (*home, *site) {
	t.Helper()
	s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Sec-Fetch-Dest") == "document" {
			http.ServeFile(w, r, "testdata/social/"+strings.TrimSuffix(strings.TrimPrefix(r.Host, "www."), ".com")+".html")
		}
	}))
	secure := httptest.NewTLSServer(s.Config.Handler)
	t.Cleanup(func() { secure.CloseClientConnections(); secure.Close() })
	return newHome(t, fmt.Sprintf(`TABMUX_CHROME_ARGS=--ignore-certificate-errors "--host-resolver-rules=MAP * %s"`, secure.Listener.Addr())), s
}

func TestReadingX(t *testing.T) {
	t.Parallel()
	h, s := socialSites(t)
	a := h.api(t)
	feed := a.tool("social_feed", "platform", " X ", "query", "夜 & day", "limit", 12)
	equal(t, feed.at("count")+feed.at("partial")+feed.at("items.11.id"), "12true12")
	has(t, feed.at("text"), `{"author":"Ann","handle":"@ann","hasVideo":false,"id":"1","likedByMe":true,"stats":{"likes":1200,"replies":0,"reposts":1234},`+
		`"text":"夜 & day 1 🚂","time":"2026-01-02T03:04:05.000Z","truncated":false,"url":"https://x.com/ann/status/1"}`)
	equal(t, feed.at("items.1.id")+feed.at("items.1.text")+feed.at("items.1.author")+feed.at("items.1.quoted"), "2AnnQuoted words")
	equal(t, feed.at("items.2.truncated")+feed.at("items.2.images.0"), "truehttps://x.com/p.jpg")

	read := a.tool("social_read", "url", "twitter.com/i/status/6")
	equal(t, read.at("navigation")+read.at("returnedToList")+read.at("tabRef")+read.at("partial"), "feed_card_clicktrue"+feed.at("tabRef")+"false")
	equal(t, read.at("post.text")+read.at("thread.#")+read.at("thread.1.text"), "Whole text 🚂2A reply 🚂")
	read = a.tool("social_read", "url", "https://x.com/ann/status/50", "limit", 1)
	equal(t, read.at("navigation")+read.at("post.id")+read.at("thread.#")+read.at("partial"), "direct_url501true")
	equal(t, a.tool("social_read", "tab", read.at("tabRef"), "limit", 0).at("post.id"), "50")
	equal(t, a.tool("browser_tabs").at("tabs.#"), "1")
	equal(t, a.tool("social_feed", "platform", "x", "query", "nothing").at("count"), "0")
	s.got(t, "/ann/status/6")
}

func TestReadersStop(t *testing.T) {
	t.Parallel()
	h, _ := socialSites(t)
	a := h.api(t)
	for query, code := range map[string]string{"wall": "login_required", "robot": "challenge", "redesigned": "read_failed"} {
		equal(t, a.toolFails(409, code, "social_feed", "platform", "x", "query", query).at("retrySafe"), fmt.Sprint(code == "read_failed"))
	}
	for id, code := range map[string]string{"301": "target_mismatch", "303": "page_changed", "404": "target_not_found"} {
		equal(t, a.toolFails(409, code, "social_read", "url", "x.com/ann/status/"+id).at("post"), "")
	}
	a.toolFails(409, "login_required", "social_feed", "platform", "小红书", "query", "wall")
	a.toolFails(400, "invalid_platform", "social_feed", "platform", "myspace")
	a.toolFails(400, "invalid_url", "social_read", "url", "https://x.com/home")
	a.toolFails(404, "stale_tab", "social_read", "tab", "t99")
	a.tool("social_feed", "platform", "x", "limit", 1)
	a.tool("browser_tabs", "action", "select", "tab", "t1")
	a.tool("browser_navigate", "url", "https://x.com/search?q=other")
	a.toolFails(409, "list_changed", "social_read", "url", "x.com/ann/status/1")
}

func TestReadingXiaohongshu(t *testing.T) {
	t.Parallel()
	h, s := socialSites(t)
	h.must(t, "open", "https://x.com/home")
	const note = "https://www.xiaohongshu.com/explore/aaaaaaaaaaaaaaaaaaaaaaa"
	feed := answer{body: h.must(t, "feed", "xhs")}
	equal(t, feed.at("count")+feed.at("partial")+feed.at("items.1.hasVideo")+feed.at("items.1.likes"), "3truetrue0")
	has(t, feed.body, `"likes":12000,"title":"火车旅行 1","url":"`+note+`1?xsec_token=T1"`)
	read := answer{body: h.must(t, "read-post", note+"2")}
	equal(t, read.at("post.title")+read.at("post.text")+read.at("post.tags.#")+read.at("post.images.#"), "标题 2第一行\n第二行 #旅行12")
	equal(t, read.at("comments.#")+read.at("comments.0.isReply")+read.at("comments.1.isReply")+read.at("comments.2.id"), "3falsetruec3")
	equal(t, read.at("returnedToList")+read.at("partial"), "truefalse")
	has(t, h.must(t, "tabs"), "(current: t1)")
	s.got(t, "?xsec_token=T2")
}
