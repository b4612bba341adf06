#!/bin/bash
/opt/shop/wait.sh
export SHOP=shop
