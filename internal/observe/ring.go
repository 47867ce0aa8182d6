// Package observe keeps bounded logs of what pages do: events, requests, the console and recorded input.
package observe

// ring keeps the newest items that fit its two limits.
type ring[T interface{ size() int }] struct {
	maxItems, maxBytes int
	evicted            func(T)

	items   []T
	bytes   int
	dropped int
}

func (r *ring[T]) add(item T) {
	r.items = append(r.items, item)
	r.grow(item.size())
}

// grow accounts for bytes that an item has gained. The newest item always stays.
func (r *ring[T]) grow(bytes int) {
	for r.bytes += bytes; len(r.items) > 1 && (len(r.items) > r.maxItems || r.bytes > r.maxBytes); r.dropped++ {
		oldest := r.items[0]
		clear(r.items[:1])
		r.items, r.bytes = r.items[1:], r.bytes-oldest.size()
		if r.evicted != nil {
			r.evicted(oldest)
		}
	}
}

func (r *ring[T]) clear() { r.items, r.bytes, r.dropped = nil, 0, 0 }

// Newest returns the last n of the items.
func Newest[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
