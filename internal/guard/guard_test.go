package guard

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tabmux/internal/fault"
	"tabmux/internal/seeded"
)

func outcome(value string, err error) string {
	if err != nil {
		return string(fault.From(err).Code)
	}
	return value
}

func TestAddress(t *testing.T) {
	for typed, want := range map[string]string{
		"example.com":              "https://example.com",
		" Example.com/a b?q=50%\n": "https://Example.com/a b?q=50%",
		"example.com:8443/x":       "https://example.com:8443/x",
		"example.com/?u=http://x":  "https://example.com/?u=http://x",
		"例え.jp":                    "https://例え.jp",
		"LocalHost:3000":           "http://LocalHost:3000",
		"app.localhost":            "http://app.localhost",
		"127.0.0.1:8/":             "http://127.0.0.1:8/",
		"[::1]:8":                  "http://[::1]:8",
		"HTTP://example.com":       "HTTP://example.com",
		"https://localhost":        "https://localhost",
		"About:Blank":              "about:blank",
		"file:///etc":              "forbidden",
		"fi\nle:/etc":              "forbidden",
		`C:\notes.html`:            "forbidden",
		"chrome://version":         "forbidden",
		"javascript:1+1":           "forbidden",
		"":                         "bad_request",
		"two words":                "bad_request",
		"/etc/hosts":               "bad_request",
		"http://":                  "bad_request",
	} {
		if got := outcome(Address(typed)); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestNoSpellingOpensAnotherScheme(t *testing.T) {
	parts := []string{"file", "HTTP", "https", "chrome", "about", "blank", ":", "/", "//", `\`, " ", "\t", "\n", "\x01", "1", "a.b", "@", "#", "?"}
	seeded.Check(t, func(t *rapid.T) {
		for range 50 {
			typed := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 7).Draw(t, "parts"), "")
			address, err := Address(typed)
			if lower := strings.ToLower(address); err == nil && address != Blank && !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://") {
				t.Fatalf("%q opens %q", typed, address)
			}
		}
	})
}

func TestSensitiveAddress(t *testing.T) {
	for want, paths := range map[string]string{
		"sign-in": "/login /LOGIN/ /users/sign_in /en-US/account/log-in?next=/ /wp-login.php /%6Cogin /v3/signin/identifier /#/login /login;jsessionid=1",
		"consent": "/oauth/authorize /o/oauth2/v2/auth /realms/x/protocol/openid-connect/auth /authorize /oauth2/consent",
		"payment": "/checkout /checkout/review /de/checkout /cart/checkout /checkouts/c/123 /acme/checkout/payment /orders/7/pay",
		"": "/ /blog/password-tips /docs/security /actions/checkout /actions/checkout/issues/3 /docs/login /wiki/Login /docker/login-action " +
			"/search?q=/login /page#login /authors /settings/billing /library/authorize.html /o/r/blob/main/login.go",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := SensitiveAddress("https://login-tips.example" + path); got != want {
				t.Errorf("%s: got %q, want %q", path, got, want)
			}
		}
	}
}

func TestAllowing(t *testing.T) {
	for _, c := range []struct{ typed, covers, leaves string }{
		{"localhost", "http://localhost:1/ https://localhost/x http://127.0.0.1:9/", "http://localhost.example/ http://a.localhost/"},
		{"localhost:3000", "http://localhost:3000/login", "http://localhost:3001/"},
		{"http://localhost", "http://localhost/", "http://localhost:3000/"},
		{" HTTPS://Example.com:443/login ", "https://example.com/pay", "http://example.com/ https://example.com:444/ https://a.example.com/ https://example.com@evil.test/"},
		{"bücher.example", "https://xn--bcher-kva.example/", "about:blank"},
	} {
		entry, err := Allowance(c.typed)
		if err != nil {
			t.Fatal(err)
		}
		for address := range strings.FieldsSeq(c.covers + " " + c.leaves) {
			if got := Allowed([]string{entry}, address); got != strings.Contains(c.covers+" ", address+" ") {
				t.Errorf("%q (%s) on %s: %v", c.typed, entry, address, got)
			}
		}
	}
	for _, typed := range []string{"*", "*.example.com", "about:blank", "file:///"} {
		if entry, err := Allowance(typed); err == nil {
			t.Errorf("%q was taken as %q", typed, entry)
		}
	}
}

func TestFiles(t *testing.T) {
	abs := func(path string) string { p, _ := filepath.Abs(path); return p }
	for _, c := range []struct{ work, open, closed string }{
		{"/h/p", "/h/p/a /h/p/d/a.b /h/p/st/dl/1/a", "/h/p2/a /h/a /h/p/.env /h/p/d/.git/a /h/p/st/config.json /h/p/ST/x /h/p/st/dl/2/a"},
		{"/h/.cache/p", "/h/.cache/p/a", "/h/.cache/a"},
		{"/h", "/h/p/st/dl/1/a", "/h/a"},
		{"/", "", "/a"},
	} {
		files := Files{Work: abs(c.work), Home: abs("/h"), State: abs("/h/p/st"), Downloads: abs("/h/p/st/dl/1")}
		for paths, want := range map[string]bool{c.open: true, c.closed: false} {
			for path := range strings.FieldsSeq(paths) {
				if err := files.Check(abs(path)); (err == nil) != want {
					t.Errorf("%s from %s: %v", path, c.work, err)
				}
			}
		}
	}
}
