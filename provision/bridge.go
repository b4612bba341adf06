//go:build linux

package provision

import (
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
)

// The guest's network, and on a bridge the host's address in it.
const (
	subnet  = "10.10.10.0/24"
	gateway = "10.10.10.1"
)

// networkXML has no <forward>, which isolates it, and nothing for dnsmasq to do.
func (t *tenancy) networkXML() *libvirtxml.Network {
	return &libvirtxml.Network{
		Name: t.Name, UUID: t.UUID.String(), Metadata: &libvirtxml.NetworkMetadata{XML: t.mark()},
		Bridge: &libvirtxml.NetworkBridge{Name: t.Bridge, STP: "off"},
		DNS:    &libvirtxml.NetworkDNS{Enable: "no"},
		IPs:    []libvirtxml.NetworkIP{{Address: gateway, Prefix: uint(netip.MustParsePrefix(subnet).Bits())}},
	}
}

// interfaceXML names the bridge. Naming the network fails where libvirt has never run dnsmasq.
func (t *tenancy) interfaceXML() libvirtxml.DomainInterface {
	return libvirtxml.DomainInterface{
		Source: &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: t.Bridge}},
		MAC:    &libvirtxml.DomainInterfaceMAC{Address: "52:54:00:0a:0a:b4"}, // a restore needs the one that was saved
		Model:  &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		ROM:    &libvirtxml.DomainROM{Enabled: "no"},
	}
}

func (t *tenancy) startNetwork(l *libvirt.Libvirt) error {
	if err := t.checkSubnet(l); err != nil || t.Bridge == "" {
		return err
	}
	xml, err := t.networkXML().Marshal()
	if err != nil {
		return err
	}
	if _, err := l.NetworkCreateXML(xml); err != nil {
		return fmt.Errorf("make the bridge: %w", err)
	}
	return nil
}

func (t *tenancy) endNetwork(l *libvirt.Libvirt) error {
	if t.Bridge == "" {
		return nil
	}
	network, err := l.NetworkLookupByUUID(libvirt.UUID(t.UUID))
	if err == nil {
		err = l.NetworkDestroy(network)
	}
	return unlessAbsent(err)
}

func (t *tenancy) bridgeGone() bool {
	if t.Bridge == "" {
		return false
	}
	_, err := net.InterfaceByName(t.Bridge)
	return err != nil
}

// A claim is a range of addresses, and what has it.
type claim struct {
	prefix netip.Prefix
	by     string
}

// checkSubnet refuses a bridge that would hide addresses which the host can reach now, or
// keep another of libvirt's networks from starting.
func (t *tenancy) checkSubnet(l *libvirt.Libvirt) error {
	if t.Bridge == "" {
		return nil
	}
	networks, err := networkClaims(l)
	if err != nil {
		return fmt.Errorf("list libvirt's networks: %w", err)
	}
	routes, err := routeClaims()
	if err != nil {
		return fmt.Errorf("list the host's routes: %w", err)
	}
	for _, c := range append(networks, routes...) {
		// Anything wider than 10.0.0.0/8 is a default route, or a VPN's half of one.
		if c.prefix.Bits() >= 8 && c.prefix.Overlaps(netip.MustParsePrefix(subnet)) {
			return fault.WithHint(fmt.Errorf("a bridge needs %s, and %s has %s", subnet, c.by, c.prefix),
				"leave out --network bridge: `lab ssh-config` and `lab kubeconfig` reach any number of guests without one")
		}
	}
	return nil
}

func networkClaims(l *libvirt.Libvirt) (claims []claim, err error) {
	networks, _, err := l.ConnectListAllNetworks(1, 0)
	if err != nil {
		return nil, err
	}
	for _, network := range networks {
		xml, err := l.NetworkGetXMLDesc(network, 0)
		if absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		var description libvirtxml.Network
		if err := description.Unmarshal(xml); err != nil {
			return nil, err
		}
		for _, ip := range description.IPs {
			address, _ := netip.ParseAddr(ip.Address) // what is not one overlaps nothing
			bits := int(ip.Prefix)
			if ip.Netmask != "" {
				bits, _ = net.IPMask(net.ParseIP(ip.Netmask).To4()).Size()
			} else if bits == 0 { // libvirt goes by the address's class, and the guest's is A
				bits = 8
			}
			claims = append(claims, claim{netip.PrefixFrom(address, bits).Masked(), "the libvirt network " + network.Name})
		}
	}
	return claims, nil
}

// routeClaims reads every routing table: VPNs keep their own, and the host's addresses are in one.
func routeClaims() (claims []claim, err error) {
	dump, err := syscall.NetlinkRIB(syscall.RTM_GETROUTE, syscall.AF_INET)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	if err != nil {
		return nil, err
	}
	for _, message := range messages {
		if message.Header.Type != syscall.RTM_NEWROUTE {
			continue
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil {
			return nil, err
		}
		for _, attribute := range attributes {
			if address, ok := netip.AddrFromSlice(attribute.Value); ok && attribute.Attr.Type == syscall.RTA_DST {
				bits := message.Data[1] // rtmsg.rtm_dst_len
				claims = append(claims, claim{netip.PrefixFrom(address, int(bits)), "a route of this host"})
			}
		}
	}
	return claims, nil
}
