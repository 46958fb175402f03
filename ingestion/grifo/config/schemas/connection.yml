connection:
  url: address(required=False)
  odbc: address(required=False)
  base_url: address(required=False)
  auth: include('auth', required=False)
  credential: include('credential', required=False)

auth:
  type: choice('bearer', 'api_key', 'basic', 'oauth2')
  token: secret(required=False)
  username: text(required=False)
  password: secret(required=False)

pagination:
  type: choice('page', 'offset', 'cursor', 'next_url', 'link_header')
