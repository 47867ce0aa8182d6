package daemon

import (
	"os"
	"strconv"
	"strings"
	"time"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
)

// Settings are the TABMUX_* variables that the daemon takes from whoever starts it.
type Settings struct {
	Idle time.Duration
	Port int
	// OnDemand says that a command has started the daemon, so that it ends when idle.
	OnDemand bool
	Chrome   chrome.Settings
}

// SettingsFromEnv reads them.
func SettingsFromEnv() (s Settings, err error) {
	s.Idle, s.Port = 30*time.Minute, 17368
	if value := strings.ToLower(strings.TrimSpace(os.Getenv("TABMUX_IDLE"))); value != "" {
		if s.Idle, err = time.ParseDuration(value); err != nil || s.Idle < time.Second {
			return s, fault.New(fault.BadRequest, "TABMUX_IDLE is %q; give a time of at least a second, like 90s, 30m or 8h", value)
		}
	}
	if value := strings.TrimSpace(os.Getenv("TABMUX_PORT")); value != "" {
		if s.Port, err = ParsePort(value); err != nil {
			return s, err
		}
	}
	s.Chrome, err = chrome.FromEnv()
	return s, err
}

// ParsePort reads a port's number.
func ParsePort(value string) (int, error) {
	port, err := strconv.ParseUint(strings.TrimSpace(value), 10, 16)
	if err != nil {
		return 0, fault.New(fault.BadRequest, "%q is not a port; give a number from 0 to 65535", value)
	}
	return int(port), nil
}
