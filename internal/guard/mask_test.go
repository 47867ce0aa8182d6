package guard

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tabmux/internal/seeded"
)

var carriers = []string{
	`{"a":1,"%s": "%s"}`, `{"body":"{\"%s\":\"%s\"}"}`, "a=1&%s=%s&b=2", "https://x.test/cb#%s=%s", `{%s: "%s"}`, "name=\"%s\"\r\n\r\n%s\r\n",
	`<input type=hidden name=%s value=%s>`, `<INPUT value='%[2]s' data-x="a>b" name="%[1]s">`, `<meta name="%s" content="%s">`, "<%s>%s</x>",
	`[["a","b"],["%s", "%s"]]`, `{"%s":["%s"]}`, `{"%s":{"value":"%s"}}`, `[{"name":"%s","value":"%s"}]`, `<p data-a="{&quot;%s&quot;:&quot;%s&quot;}">`,
	`{'%s':'%s'}`, "/in?next=%%2Fx%%3F%s%%3D%s%%26b", `<textarea rows=2 name="%s">%s</textarea>`,
}

func TestValuesWithTellingNamesAreMasked(t *testing.T) {
	secrets, logins := strings.Fields("password user_password newPassword PWD otp cardNumber p1"), strings.Fields("access_token apiKey csrf_token SESSIONID client_secret")
	seeded.Check(t, func(t *rapid.T) {
		mask := Mask{Logins: rapid.Bool().Draw(t, "logins"), Names: []string{"p1"}, Redact: strings.Clone}
		carrier, value := rapid.SampledFrom(carriers).Draw(t, "carrier"), rapid.StringMatching(`Q[a-z0-9é._-]{0,30}Z`).Draw(t, "value")
		for hidden, names := range map[bool][]string{true: secrets, false: strings.Fields("author passenger keyword page spinner")} {
			if mask.Logins == hidden {
				names = append(names, logins...)
			}
			text := fmt.Sprintf(carrier, rapid.SampledFrom(names).Draw(t, fmt.Sprint(hidden)), value)
			if got := mask.Text(text); hidden && strings.ContainsAny(got, "QZ") || !hidden && got != text {
				t.Fatalf("%q became %q", text, got)
			}
		}
	})
}

func TestHeadersAreMasked(t *testing.T) {
	mask := Mask{Logins: true, Redact: strings.Clone}
	for header, want := range map[string]string{
		"Cookie: a=1; b=2=3": "a=•••; b=•••", "set-cookie: a=1; Path=/\nbare": "a=•••; Path=/\n•••", "Proxy-Authorization: Basic eDp5": "•••", "X-API-Key: k": "•••",
		"Location: https://u:p@x.test/cb?code=1&state=2": "https://•••@x.test/cb?code=•••&state=2", "Access-Control-Allow-Credentials: true": "true",
	} {
		if name, value, _ := strings.Cut(header, ": "); mask.Header(name, value) != want {
			t.Errorf("%q became %q", header, mask.Header(name, value))
		}
	}
}
