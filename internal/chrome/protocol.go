package chrome

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"

	"github.com/andybalholm/brotli"
	"github.com/shirou/gopsutil/v4/process"

	"tabmux/internal/fault"
)

// Protocol returns the description of the CDP that this Chrome speaks. Only its debugging port serves that, and
// we open none, so it is taken from the resource file that the port takes it from.
func (p *Process) Protocol() ([]byte, error) {
	exe, _ := (&process.Process{Pid: int32(p.PID())}).Exe()
	for _, pattern := range []string{"resources.pak", "*/resources.pak", "../Frameworks/*.framework/Resources/resources.pak"} {
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(exe), pattern))
		for _, path := range paths {
			pak, _ := os.ReadFile(path)
			if protocol := findProtocol(pak); protocol != nil {
				return protocol, nil
			}
		}
	}
	return nil, fault.New(fault.NotFound, "the protocol's description is not among the resources beside %s; have the client use its own copy", exe)
}

// findProtocol goes through a version 5 pak: a header of 12 bytes, then an id and an offset for each resource.
func findProtocol(pak []byte) []byte {
	if len(pak) < 12 || binary.LittleEndian.Uint32(pak) != 5 {
		return nil
	}
	count := int(binary.LittleEndian.Uint16(pak[8:]))
	for entry := 12; entry < 12+6*count && entry+6 <= len(pak); entry += 6 {
		resource := pak[min(int(binary.LittleEndian.Uint32(pak[entry+2:])), len(pak)):]
		// A compressed resource starts with a mark and its size.
		if len(resource) < 8 || !bytes.HasPrefix(resource, []byte{0x1e, 0x9b}) {
			continue
		}
		size := binary.LittleEndian.Uint32(resource[2:])
		if size < 500_000 || size > 20<<20 {
			continue
		}
		text := make([]byte, size)
		if _, err := io.ReadFull(brotli.NewReader(bytes.NewReader(resource[8:])), text); err == nil && text[0] == '{' && bytes.Contains(text[:200], []byte(`"domains"`)) {
			return text
		}
	}
	return nil
}
