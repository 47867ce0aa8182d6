package social

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

func TestCounts(t *testing.T) {
	for text, want := range map[string]int64{
		"": 0, "赞": 0, "7": 7, "1.2K": 1200, "1,2 k": 1200, "1.2万": 12000, "10万+": 100000, "３．５万": 35000, "2.1w": 21000, "4M": 4e6, "1.15亿": 115e6, "3 bookmarks": 3,
	} {
		if got := count(text); got != want {
			t.Errorf("%q is %d, want %d", text, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		n := random.Int64N(1 << random.IntN(40))
		for _, locale := range []language.Tag{language.English, language.German, language.French, language.Chinese} {
			if text := message.NewPrinter(locale).Sprint(n); count(text) != n {
				t.Fatalf("%q is %d", text, count(text))
			}
		}
	}
}

func TestLinks(t *testing.T) {
	const note = "64f0c0de000000001f03abcd"
	for typed, want := range map[string]string{
		" HTTPS://WWW.Twitter.com/Ann/status/20/photo/1?s=46#x\r\n": "https://x.com/Ann/status/20", //nolint:gocritic // as pasted
		"x.com/i/status/20": "https://x.com/i/status/20",
		"https://xiaohongshu.com/discovery/item/" + note + "?utm=1&xsec_token=AB-c=": "https://www.xiaohongshu.com/discovery/item/" + note + "?xsec_token=AB-c=",
		"http://x.com/a/status/1": "", "https://ann:pw@x.com/a/status/1": "", "https://x.com.example/a/status/1": "", "https://x.com:8/a/status/1": "",
		"https://x.com/a/status/12b": "", "https://x.com/home": "", "https://www.xiaohongshu.com/explore/" + note + "0": "", "": "",
	} {
		if link, err := ParseLink(typed); link.URL != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", typed, link.URL, err, want)
		}
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		id := fmt.Sprint(random.Uint64())
		link, _ := ParseLink("twitter.com/u_1/status/" + id + []string{"", "/", "/likes", "?a=b", "#5"}[random.IntN(5)])
		if again, _ := ParseLink(link.URL); link.ID != id || again != link {
			t.Fatalf("%s gives %+v, and then %+v", id, link, again)
		}
	}
}
