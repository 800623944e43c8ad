package filter

import (
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/jinja"
	"github.com/reeve/reeve/internal/ansible/lists"
	"github.com/reeve/reeve/internal/ansible/value"
)

var addressFilters = []*jinja.Func{
	addressFilter("ipaddr", "query=''", func(c *jinja.Call, a address) (value.Value, error) {
		return a.query(c.Arg("query"))
	}),
	addressFilter("ipv4", "query=''", ofVersion(netip.Addr.Is4)),
	addressFilter("ipv6", "query=''", ofVersion(netip.Addr.Is6)),
	addressFilter("nthhost", "query", func(c *jinja.Call, a address) (value.Value, error) {
		if host, ok := a.nth(int64(c.Int("query"))); ok {
			return host.String(), nil
		}
		return false, nil
	}),
	{Name: utils + "ipmath", Aliases: []string{netcommon + "ipmath"}, Params: "amount", Run: ipMath},
	{Name: utils + "ipwrap", Aliases: []string{netcommon + "ipwrap"}, Run: func(c *jinja.Call) (value.Value, error) {
		return ipWrap(c.Input), nil
	}},
}

const netcommon = "ansible.netcommon."

// address is an IP address, which may have been written with a prefix length.
type address struct {
	netip.Prefix
	hasLength bool
}

func parseAddress(v value.Value) (address, bool) {
	text, _ := value.AsString(v)
	host, length, hasLength := strings.Cut(text, "/")
	ip, err := netip.ParseAddr(host)
	if !hasLength {
		return address{Prefix: netip.PrefixFrom(ip, ip.BitLen())}, err == nil
	}
	if mask, err := netip.ParseAddr(length); err == nil {
		ones, _ := net.IPMask(mask.AsSlice()).Size()
		length = strconv.Itoa(ones)
	}
	prefix, err := netip.ParsePrefix(host + "/" + length)
	return address{prefix, true}, err == nil
}

// addressFilter makes a filter that gives false for what is no address, and drops such items from a list.
func addressFilter(name, params string, f func(*jinja.Call, address) (value.Value, error)) *jinja.Func {
	one := func(c *jinja.Call, v value.Value) (value.Value, error) {
		if a, ok := parseAddress(v); ok {
			return f(c, a)
		}
		return false, nil
	}
	return &jinja.Func{Name: utils + name, Aliases: []string{netcommon + name}, Params: params,
		Run: func(c *jinja.Call) (value.Value, error) {
			items, ok := lists.Sequence(c.Input)
			if !ok {
				return one(c, c.Input)
			}
			kept := &value.List{}
			for _, item := range items {
				result, err := one(c, item)
				if err != nil {
					return nil, err
				}
				if value.Truthy(result) {
					kept.Items = append(kept.Items, result)
				}
			}
			return kept, nil
		}}
}

func ofVersion(is func(netip.Addr) bool) func(*jinja.Call, address) (value.Value, error) {
	return func(c *jinja.Call, a address) (value.Value, error) {
		if !is(a.Addr()) {
			return false, nil
		}
		return a.query(c.Arg("query"))
	}
}

func (a address) text() string {
	if a.hasLength {
		return a.String()
	}
	return a.Addr().String()
}

func (a address) hostBits() int { return a.Addr().BitLen() - a.Bits() }

func (a address) size() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(a.hostBits())) }

func offset(ip netip.Addr, by *big.Int) (netip.Addr, bool) {
	n := new(big.Int).SetBytes(ip.AsSlice())
	n.Add(n, by)
	if n.Sign() < 0 || n.BitLen() > ip.BitLen() {
		return ip, false
	}
	return netip.AddrFromSlice(n.FillBytes(make([]byte, ip.BitLen()/8)))
}

// nth returns an address of the network, counting from its end if n is negative.
func (a address) nth(n int64) (netip.Addr, bool) {
	by := big.NewInt(n)
	if n < 0 {
		by.Add(by, a.size())
	}
	ip, ok := offset(a.Masked().Addr(), by)
	return ip, ok && a.Contains(ip)
}

func (a address) query(query value.Value) (value.Value, error) {
	name := value.Str(query)
	if n, err := strconv.ParseInt(name, 10, 64); err == nil {
		if a.hostBits() == 0 {
			return a.text(), nil
		}
		ip, ok := a.nth(n)
		return when(ok, netip.PrefixFrom(ip, a.Bits()).String(), false), nil
	}
	if network, ok := parseAddress(query); ok {
		return when(network.Contains(a.Addr()) && network.Bits() <= a.Bits(), a.text(), false), nil
	}
	return a.property(name)
}

func when(condition bool, then, otherwise value.Value) value.Value {
	if condition {
		return then
	}
	return otherwise
}

func (a address) property(name string) (value.Value, error) {
	ip := a.Addr()
	isNetwork := a.hostBits() > 0 && a.Masked().Addr() == ip
	nth := func(n int64) string {
		found, _ := a.nth(n)
		return found.String()
	}
	switch name {
	case "":
		return a.text(), nil
	case "bool":
		return true, nil
	case "address", "ip":
		return when(!isNetwork || a.hostBits() == 1 || ip.Is6(), ip.String(), nil), nil
	case "host", "host/prefix", "address/prefix":
		return when(!isNetwork || a.hostBits() == 1, a.String(), nil), nil
	case "net":
		return when(isNetwork, a.String(), nil), nil
	case "subnet", "cidr", "network/prefix":
		return when(name == "cidr", a.String(), a.Masked().String()), nil
	case "network", "network_id":
		return nth(0), nil
	case "broadcast":
		return when(a.hostBits() > 1, nth(-1), nil), nil
	case "first_usable":
		return when(a.hostBits() > 1, nth(1), nth(0)), nil
	case "last_usable":
		return when(a.hostBits() > 1, nth(-2), nth(-1)), nil
	case "netmask":
		return net.IP(net.CIDRMask(a.Bits(), ip.BitLen())).String(), nil
	case "prefix":
		return int64(a.Bits()), nil
	case "size":
		return value.FromBig(a.size()), nil
	case "version":
		return when(ip.Is4(), int64(4), int64(6)), nil
	case "private":
		return when(ip.IsPrivate(), a.text(), nil), nil
	case "public":
		return when(ip.IsGlobalUnicast() && !ip.IsPrivate(), a.text(), nil), nil
	case "loopback", "lo":
		return when(ip.IsLoopback(), a.text(), nil), nil
	}
	return nil, fmt.Errorf("the query %q is not supported", name)
}

func ipMath(c *jinja.Call) (value.Value, error) {
	a, ok := parseAddress(c.Input)
	if !ok {
		return nil, errors.New("the input is not an IP address")
	}
	ip, ok := offset(a.Addr(), big.NewInt(int64(c.Int("amount"))))
	if !ok {
		return nil, errors.New("the result is not an IP address")
	}
	return ip.String(), nil
}

func ipWrap(v value.Value) value.Value {
	if items, ok := lists.Sequence(v); ok {
		wrapped := make([]value.Value, len(items))
		for i, item := range items {
			wrapped[i] = ipWrap(item)
		}
		return value.NewList(wrapped...)
	}
	a, ok := parseAddress(v)
	if !ok || a.Addr().Is4() {
		return v
	}
	return "[" + a.Addr().String() + "]" + strings.TrimPrefix(a.text(), a.Addr().String())
}
