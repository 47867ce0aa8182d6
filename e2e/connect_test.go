package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// sshServer is a real sshd on loopback, which takes one key.
type sshServer struct {
	t       *testing.T
	options []string
}

func background(t *testing.T, cmd *exec.Cmd) (end func()) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; scripts/test installs what the tests need", err)
	}
	end = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(end)
	return end
}

func listening(port string) bool {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	return err == nil && conn.Close() == nil
}

func newSSH(t *testing.T) sshServer {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows runs sshd only as a service")
	}
	dir, port := t.TempDir(), freePort()
	key := filepath.Join(dir, "key")
	check(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Output())
	_ = os.MkdirAll("/run/sshd", 0o755) // which it needs as root
	background(t, exec.Command("/usr/sbin/sshd", "-D", "-f", write(t, filepath.Join(dir, "config"), fmt.Sprintf(
		"ListenAddress 127.0.0.1:%s\nHostKey %s\nAuthorizedKeysFile %[2]s.pub\nStrictModes no\nPidFile none\nPasswordAuthentication no\n", port, key))))
	eventually(t, "sshd listens", func() bool { return listening(port) })
	return sshServer{t, []string{
		"-F", "none", "-p", port, "-i", key, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=" + filepath.Join(dir, "known"),
		"-o", "ExitOnForwardFailure=yes", "-o", "BatchMode=yes", "127.0.0.1",
	}}
}

// forward opens a port with -L, -R or -D, and returns what cuts it.
func (s sshServer) forward(way, port, to string) (cut func()) {
	s.t.Helper()
	end := background(s.t, exec.Command("ssh", append([]string{"-N", way, strings.TrimSuffix("127.0.0.1:"+port+":"+to, ":")}, s.options...)...))
	eventually(s.t, "the tunnel is up", func() bool { return listening(port) })
	return func() {
		end()
		eventually(s.t, "the tunnel is down", func() bool { return !listening(port) })
	}
}

func hostOf(link string) string { return check(url.Parse(link)).Host }

// cutDuring clicks a button whose request hangs, cuts the link meanwhile, and returns the reply.
func cutDuring(a *agent, s *site, cut func()) reply {
	a.t.Helper()
	answer := make(chan reply)
	go func() {
		answer <- a.call("batch", "actions", []any{
			arguments([]any{"tool", "click", "args", arguments([]any{"target", "#pay"})}), arguments([]any{"tool", "wait_for", "args", arguments([]any{"time", 30})}),
		})
	}()
	s.got(a.t, "paid")
	cut()
	return <-answer
}

const shop = `<h1>Shop</h1><button id=pay onclick="report('paid')">Pay</button><input type=file aria-label=Papers multiple
	onchange="Promise.all([...files].map(async f => f.name + ' ' + new Uint8Array(await crypto.subtle.digest('SHA-256', await f.arrayBuffer())).toHex())).then(all => $('got').textContent = all)">
	<p id=got></p><a href=/bill download=bill.txt>Bill</a>`

func TestTheAgentIsOnAServer(t *testing.T) {
	t.Parallel()
	laptop, server, ssh, port := newHome(t), newHome(t), newSSH(t), freePort()
	s := pages(t, shop, "/bill", "12 euros", "/login", "<input type=password>")
	near := hostOf(laptop.url(t))
	link := laptop.url(t, "--mcp", "--session", "far", "--allow", "cdp,files", "--tools", "debug", "--forwarded-port", port)
	cut := ssh.forward("-R", port, near)
	server.env = []string{"TABMUX_CONNECT=" + link + "\r"}
	a := server.agent(t, "--allow", "eval")
	has(t, a.do("navigate", "url", s.URL), "# Shop")
	lacks(t, fmt.Sprint(toolNames(a)), "browser_evaluate", "browser_lifecycle")
	has(t, server.cli(t, a.dir, "eval", "--allow", "eval", "1").stderr, "forbidden: browser_evaluate needs")
	has(t, server.cli(t, a.dir, "lifecycle", "stop").stderr, "forbidden")
	equal(t, server.cli(t, a.dir, "tabs", "--session", "other").code, 2)
	has(t, server.cli(t, a.dir, "snapshot").stdout, "# Shop")

	big, theirs := strings.Repeat(rand.Text(), 300_000), write(t, filepath.Join(scratch, "theirs.txt"), "the person's")
	write(t, filepath.Join(a.dir, "收据 1.txt"), big)
	write(t, filepath.Join(a.dir, "sub", "收据 1.txt"), "")
	a.do("file_upload", "target", "input", "paths", []string{"收据 1.txt", "sub/收据 1.txt"})
	a.do("wait_for", "text", fmt.Sprintf("收据 1.txt %x,收据 1.txt %x", sha256.Sum256([]byte(big)), sha256.Sum256(nil)))
	a.fails("forbidden", "file_upload", "target", "input", "paths", []string{theirs})
	a.fails("forbidden", "navigate", "url", "file://"+theirs)
	a.fails("forbidden", "cdp", "method", "DOM.setFileInputFiles", "params", map[string]any{"files": []string{theirs}})
	// The guard does not rest on the far end's good will.
	has(t, post(link+"/link/1", fmt.Sprintf(`{"name":"upload","args":{"target":"input","paths":[%q]}}`+"\n", theirs)), `"code":"forbidden"`)

	for _, name := range []string{"bill.txt", "bill-2.txt"} {
		path := regexp.MustCompile(`downloaded (.*) \(8 bytes`).FindStringSubmatch(a.click("Bill"))[1]
		has(t, path, server.dir, name)
		equal(t, string(check(os.ReadFile(path))), "12 euros")
		has(t, a.do("downloads"), path)
	}
	lacks(t, a.last()+listing(filepath.Join(laptop.dir, "downloads")), filepath.Join(laptop.dir, "downloads", "bill"), "12 euros")
	has(t, server.cli(t, a.dir, "screenshot", "shot.png").stdout, "saved as", "shot.png")
	a.do("batch", "actions", []any{map[string]any{"tool": "take_screenshot", "args": map[string]any{"output": "step.png"}}})
	has(t, string(check(os.ReadFile(filepath.Join(a.dir, "shot.png")))[:4])+string(check(os.ReadFile(filepath.Join(a.dir, "step.png")))[:4]), "PNG\x89PNG")

	pay := a.ref("Pay")
	has(t, cutDuring(a, s, cut).text, "browser_lost: ", "outcome is unknown")
	has(t, a.fails("browser_lost", "click", "target", pay), "did nothing")
	has(t, server.cli(t, a.dir, "doctor").stdout, "FAULT   connect")
	late := server.agent(t)
	ssh.forward("-R", port, near)
	equal(t, a.ref("Pay"), pay)
	s.got(t, "paid")
	late.do("tabs")
	has(t, fmt.Sprint(toolNames(late)), "browser_cdp")
	a.fails("sensitive_page", "navigate", "url", s.URL+"/login")

	a.do("close")
	equal(t, len(check(os.ReadDir(filepath.Join(laptop.dir, "uploads")))), 0)
	laptop.must(t, "revoke", "far")
	a.fails("unauthorized", "tabs")
	lacks(t, a.told(), filepath.Base(filepath.Dir(link)))
	equal(t, server.status(t).Running, false)
}

func TestADownloadArrivesOnceAndWhole(t *testing.T) {
	t.Parallel()
	laptop, server, s := newHome(t, "TABMUX_PORT="+freePort()), newHome(t), pages(t, shop, "/bill", "12 euros")
	link := laptop.url(t, "--mcp")
	server.env = []string{"TABMUX_CONNECT=" + link}
	a := server.agent(t)
	a.do("navigate", "url", s.URL)
	// A reply that is lost brings the file to nobody, and the daemon ends before the next.
	has(t, post(link+"/link/1", `{"name":"click","args":{"target":"a"}}`+"\n"), "12 euros")
	laptop.must(t, "shutdown")
	laptop.url(t)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { server.cli(t, scratch, "tabs") })
	}
	all.Wait()
	files := check(filepath.Glob(filepath.Join(server.dir, "downloads", "*", "*")))
	equal(t, len(files), 1)
	equal(t, string(check(os.ReadFile(files[0]))), "12 euros")
	lacks(t, listing(filepath.Join(laptop.dir, "downloads")), "bill")
	has(t, a.do("tabs"), "earlier tabs")
	has(t, (&home{server.dir, append(server.env, "TABMUX_PROXY=127.0.0.1:1")}).cli(t, scratch, "open", s.URL).stderr, "does not hold")
}

func post(url, body string) string {
	res, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	defer res.Body.Close()
	return string(check(io.ReadAll(res.Body)))
}

func toolNames(a *agent) (names []string) {
	for _, tool := range check(a.ListTools(a.t.Context(), nil)).Tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestOnlyAStartFallsBack(t *testing.T) {
	t.Parallel()
	laptop, server, ssh, port, s := newHome(t), newHome(t), newSSH(t), freePort(), pages(t, shop)
	near := hostOf(laptop.url(t))
	server.env = []string{"TABMUX_CONNECT=" + laptop.url(t, "--mcp", "--tools", "lifecycle", "--forwarded-port", port)}
	cut := ssh.forward("-R", port, near)
	a := server.agent(t, "--fallback")
	has(t, a.do("lifecycle", "action", "start")+a.do("navigate", "url", s.URL), "is running", "(browser: remote)")
	remote := a.ref("Pay")
	cut()
	has(t, a.fails("browser_lost", "navigate", "url", s.URL), "browser_lifecycle", "(browser: remote)")
	has(t, a.do("lifecycle"), "remote: it cannot be reached", "local: stopped")
	equal(t, server.status(t).Running, false)

	has(t, a.do("lifecycle", "action", "start"), "(browser: local)")
	has(t, a.do("navigate", "url", s.URL), "# Shop", "(browser: local)")
	local := a.ref("Pay")
	a.fails("stale_ref", "click", "target", remote)
	// Commands are processes, and remember it too.
	has(t, server.must(t, "lifecycle", "start", "--fallback"), "(browser: local)")
	has(t, server.must(t, "open", s.URL, "--fallback", "--json"), `"browserBackend": "local"`)
	server.must(t, "stop")
	a.fails("browser_lost", "navigate", "url", s.URL)
	equal(t, server.running(t), 0)

	ssh.forward("-R", port, near)
	a.fails("browser_lost", "navigate", "url", s.URL)
	has(t, a.do("lifecycle", "action", "start"), "(browser: remote)")
	a.fails("stale_ref", "click", "target", local)
	has(t, a.click("Pay"), "(browser: remote)")
	s.got(t, "paid")
	server.must(t, "start")
	a.do("lifecycle", "action", "stop")
	equal(t, server.running(t)+laptop.running(t), 0)
}

func TestTheBrowserIsOnAServer(t *testing.T) {
	t.Parallel()
	server, ssh, port, s := newHome(t), newSSH(t), freePort(), pages(t, shop)
	far := hostOf(server.url(t))
	cut := ssh.forward("-L", port, far)
	a := agentOf(t, exec.Command("ssh", append([]string{"-T"}, append(ssh.options, "TABMUX_HOME="+server.dir, binary, "mcp", "--session", "over-ssh")...)...))
	has(t, a.do("navigate", "url", s.URL), "# Shop")

	server.env = []string{"TABMUX_FORWARDED_PORT=" + port}
	p := server.person(t)
	has(t, p.link, ":"+port+"/")
	p.watches(s.URL + "/")
	link := server.url(t, "--mcp")
	has(t, node(t, "mcp.js", link, s.URL+"/?http"), "# Shop")
	_, version := get(t, server.url(t)+"/json/version")
	has(t, version, "ws://127.0.0.1:"+port+"/")
	has(t, fmt.Sprint(dial(t, server.url(t, "--ws")).do("", "Browser.getVersion")), "Chrome")

	b := (&home{t.TempDir(), nil}).agent(t, "--connect", link)
	has(t, cutDuring(b, s, cut).text, "outcome is unknown")
	ssh.forward("-L", port, far)
	has(t, b.do("tabs"), "?http")
	has(t, a.do("snapshot"), "# Shop")
	s.got(t, "paid")
}

func TestAProxyIsNeverBypassed(t *testing.T) {
	t.Parallel()
	h, ssh, port := newHome(t), newSSH(t), freePort()
	s := pages(t, `<script>report('loaded')</script>Through`)
	cut := ssh.forward("-D", port, "")
	proxy := "SOCKS5h://127.0.0.1:" + port + "/"
	h.must(t, "start", "work", "--proxy", proxy)
	h.must(t, "shutdown")
	has(t, h.must(t, "open", s.URL, "--browser", "work"), "Through")
	s.got(t, "loaded")
	cut()
	has(t, h.cli(t, scratch, "open", s.URL+"/?again", "--browser", "work").stderr, "navigation_failed", "never bypassed")
	has(t, h.agent(t, "--private", "--proxy", proxy).fails("navigation_failed", "navigate", "url", s.URL), "never bypassed")

	h.must(t, "open", "about:blank")
	has(t, (&home{h.dir, []string{"TABMUX_PROXY=" + proxy}}).cli(t, scratch, "open", s.URL).stderr, "running without the proxy")
	has(t, (&home{h.dir, []string{"TABMUX_CHROME_ARGS=--no-proxy-server"}}).cli(t, scratch, "start", "other", "--proxy", proxy).stderr, "get round the proxy")
	for _, bad := range []string{"ann:word@host:1", "socks4://host:1", "a:1,direct://", "1080", "host:99999"} {
		equal(t, h.cli(t, scratch, "start", "other", "--proxy", bad).code, 2)
	}
	s.got(t, "loaded")
}
