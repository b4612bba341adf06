#!/bin/bash
grep -qx waiter /etc/shop/waiter && cmp menu/tea.txt /etc/shop/menu && [ ! -e /name ]
