package main

import (
	"context"
	"net"
	"net/url"
	"strings"
	"time"
)

const oneWay = 50 * time.Millisecond

// startTunnel is tabmux over MCP, through a link that delays each way.
func startTunnel(ctx context.Context, s *setup, dir string) (driver, error) {
	out, err := s.command(dir, s.tabmux, "url", "--mcp").Output()
	if err != nil {
		return nil, err
	}
	link, _ := url.Parse(strings.TrimSpace(string(out)))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func(daemon string) {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", daemon); err == nil {
				go delay(near, far)
				go delay(far, near)
			}
		}
	}(link.Host)
	link.Host = listener.Addr().String()
	return connect(ctx, s.command(dir, s.tabmux, "mcp", "--connect", link.String()), s.command(dir, s.tabmux, "shutdown"), ourTools)
}

// delay adds latency, and takes no bandwidth.
func delay(from, to net.Conn) {
	type packet struct {
		due  time.Time
		data []byte
	}
	underway := make(chan packet, 4096)
	go func() {
		defer to.Close()
		for p := range underway {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
	}()
	defer close(underway)
	for {
		data := make([]byte, 64<<10)
		n, err := from.Read(data)
		if underway <- (packet{time.Now().Add(oneWay), data[:n]}); err != nil {
			return
		}
	}
}
