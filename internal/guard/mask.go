package guard

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Masked stands for what is not shown.
const Masked = "•••"

// The words of a name that give its value away as a secret field's, or as something that stands for a login.
const (
	secretWords = " password passwd pwd pass passphrase passcode pin otp totp mfa cvv cvc csc ssn cardnumber ccnumber ccnum " +
		"verificationcode securitycode onetimecode newpassword oldpassword currentpassword "
	loginWords = " token secret apikey auth authorization authentication cookie cookies session sessionid sid sessid phpsessid jsessionid " +
		"jwt bearer csrf xsrf csrftoken csrfmiddlewaretoken credential credentials signature sig accesskey privatekey " +
		"accesstoken refreshtoken idtoken authtoken codeverifier samlresponse assertion "
)

// Mask hides secrets in what a tab's logs hold.
type Mask struct {
	// Logins hides cookies, authorization and tokens too.
	Logins bool
	// Names are those of the page's own secret fields, and Redact hides what those have held.
	Names  []string
	Redact func(string) string
}

// nameWords cuts X-Api-Key, user[password] and accessToken into words.
func nameWords(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) || !unicode.IsLetter(r) {
			spaced.WriteByte(' ')
		}
		if last = r; unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	return strings.Fields(spaced.String())
}

func (m Mask) hides(name string) bool {
	if plain, err := url.QueryUnescape(name); err == nil {
		name = plain
	}
	words := nameWords(name)
	for i := range len(words) - 1 {
		words = append(words, words[i]+words[i+1])
	}
	return slices.Contains(m.Names, name) || strings.Contains(name, "密码") || slices.ContainsFunc(words, func(word string) bool {
		return among(secretWords, word) || m.Logins && among(loginWords, word)
	})
}

// Header returns a header's value as it may be shown. Of cookies, the names and attributes stay.
func (m Mask) Header(name, value string) string {
	name = strings.ToLower(name)
	switch {
	case m.Logins && (name == "cookie" || name == "set-cookie"):
		parts, between := strings.Split(value, "; "), "; "
		if name == "set-cookie" {
			parts, between = strings.Split(value, "\n"), "\n"
		}
		for i, part := range parts {
			pair, attributes, has := strings.Cut(part, ";")
			if parts[i] = pair[:strings.Index(pair, "=")+1] + Masked; has {
				parts[i] += ";" + attributes
			}
		}
		return strings.Join(parts, between)
	case m.hides(name) && !strings.HasPrefix(name, "access-control-"):
		return Masked
	}
	return m.Address(value)
}

// Each pattern has the name as its first group, and the value as its last.
var namedValues = sync.OnceValue(func() (all []*regexp.Regexp) {
	for _, pattern := range []string{
		`\[\s*"([^"\\]{1,80})"\s*,\s*"((?:[^"\\]|\\.)*)"\s*\]`,                         // a pair in a list
		`"([^"\\]{1,80})"\s*:\s*"((?:[^"\\]|\\.)*)`,                                    // JSON
		`"([^"\\]{1,80})"\s*:\s*(\d+)`,                                                 // a number in JSON
		`"([^"\\]{1,80})"\s*:\s*\[("[^\]{]*)`,                                          // a list in JSON
		`"([^"\\]{1,80})"\s*:\s*\{\s*"(?:value|raw|text|id)"\s*:\s*"((?:[^"\\]|\\.)*)`, // a wrapped value
		`"(?:name|key)"\s*:\s*"([^"\\]{1,80})"\s*,\s*"value"\s*:\s*"((?:[^"\\]|\\.)*)`, // a name beside its value
		`\\"([^"\\]{1,80})\\"\s*:\s*\\"((?:[^"\\]|\\[^"])*)`,                           // JSON in a string
		`&quot;([\w-]{1,80})&quot;\s*:\s*&quot;((?:[^&]|&[^q])*)`,                      // JSON in an attribute
		`\b([\w-]{1,80})'?\s*[:=]\s*["']([^"'\n]*)`,                                    // an object in the console, or a script
		`(?:^|[?&#;\s])([^\s=&?#;"'<>]{1,80})=([^\s&#"'<>;]+)`,                         // a query or a form
		`(?i)%(?:3F|26|23)([\w-]{1,80})%3D((?:[^\s&#"'<>%]|%[^2]|%2[^36])+)`,           // a query within one
		`name="([^"]{1,80})"\r?\n\r?\n([^\r\n]*)`,                                      // a multipart form
		`<textarea\b[^>]*\bname=["']?([\w-]{1,80})[^>]*>([^<]+)`,
		`<(\w{1,80})>([^<]+)`,                                                              // XML
		`(?i)\b(authorization|cookie|password|token)\s*:\s+(?:bearer\s+)?([^\s"',;{]{4,})`, // prose
		`(?i)\b(bearer|password|token|secret) ([\w.~+/=-]*\d[\w.~+/=-]{5,}|[\w.~+/=-]{20,})`,
	} {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
})

var (
	fieldTag  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(?:input|meta)\s(?:"[^"]*"|'[^']*'|[^>])*>?`) })
	attribute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]*)`) })
)

// tag hides the value of a field or a meta tag whose name or type is telling.
func (m Mask) tag(tag string) string {
	if !slices.ContainsFunc(attribute().FindAllStringSubmatch(tag, -1), func(a []string) bool {
		return among(" name type id ", strings.ToLower(a[1])) && m.hides(strings.Trim(a[2], `"'`))
	}) {
		return tag
	}
	return attribute().ReplaceAllStringFunc(tag, func(a string) string {
		if name, value, _ := strings.Cut(a, "="); among(" value content ", strings.ToLower(strings.TrimSpace(name))) && strings.Trim(value, ` "'`) != "" {
			return name + `="` + Masked + `"`
		}
		return a
	})
}

// Text hides the values that have a telling name, in JSON, forms, addresses and markup.
func (m Mask) Text(text string) string {
	text = fieldTag().ReplaceAllStringFunc(m.Redact(text), m.tag)
	for _, pattern := range namedValues() {
		var out strings.Builder
		done := 0
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if at[4] < at[5] && m.hides(text[at[2]:at[3]]) {
				out.WriteString(text[done:at[4]] + Masked)
				done = at[5]
			}
		}
		if done > 0 {
			text = out.String() + text[done:]
		}
	}
	return text
}

// Address is Text for a URL, where a code, a key or a password before the host is a login too.
func (m Mask) Address(address string) string {
	if scheme, rest, _ := strings.Cut(address, "://"); strings.Contains(rest, "@") {
		if user, host, _ := strings.Cut(rest, "@"); !strings.ContainsAny(user, "/?# ") {
			address = scheme + "://" + Masked + "@" + host
		}
	}
	if !strings.Contains(address, "=") {
		return m.Redact(address)
	}
	if m.Logins {
		m.Names = append(slices.Clip(m.Names), "code", "key", "ticket")
	}
	return m.Text(address)
}
