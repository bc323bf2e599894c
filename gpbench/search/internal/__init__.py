"""What works behind the public steps. An algorithm of your own never imports it."""
