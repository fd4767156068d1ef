//! Services whose name is often all that stands before their key.

use crate::word_list::WordList;

/// A shorter name also starts other words.
const MIN_GLUED_BYTES: usize = 6;

/// Services whose ids and hashes an agent often meets.
const PLATFORMS: WordList =
    WordList::new("aws azure bitbucket docker gcp github gitlab google npm");

const VENDORS: WordList<2048> = WordList::new(
    "ably abstractapi abuseipdb accuweather activecampaign adafruit adobe adyen aerisweather \
     agora agoraio airbrake airtable aiven akamai alchemy algolia alibaba alienvault amadeus \
     ambee amplitude anthropic anypoint apideck apiflash apify apilayer apollo appcenter \
     appdynamics appfollow applitools appsflyer arcgis asana assemblyai atlassian attio authress \
     autodesk aviationstack bamboohr bannerbear baremetrics baseten beamer betterstack \
     bigcommerce binance bing bitfinex bitly bitmex bitrise bittrex bitwarden blazemeter \
     blockfrost blocknative blynk braintree brandfetch braze brevo browserless browserstack \
     bugsnag buildkite buttercms calendarific calendly canny censys cerebras chargebee checkly \
     checkmarx circleci clarifai clearbit clearout clerk clicksend clickup clockify cloudant \
     cloudconvert cloudflare cloudinary cloudmersive cloudsmith codacy codeclimate codecov \
     codemagic cohere coinapi coinbase coingecko coinlayer coinmarketcap commercetools confluent \
     contentful convertkit coralogix coveralls cronitor crowdin crowdstrike currencylayer \
     customerio dashscope databox databricks datadog datastax deepai deepgram deepinfra deepl \
     deepseek delighted detectify devcycle diffbot digitalocean discord disqus docusign doordash \
     doppler dribbble droneci dropbox duffel dwolla dynatrace easypost ebay edamam elasticemail \
     elevenlabs emailoctopus envato etherscan etsy eventbrite evernote exchangerate expensify \
     facebook fal fastly fastmail fauna figma finage finicity finnhub firecrawl fireworks \
     flagsmith flickr flightstats flutterwave formstack foursquare freshbooks freshdesk \
     freshworks fullstory geoapify geocodio getresponse giphy gitguardian gitter gocardless \
     grafana graphhopper greynoise groq gumroad hasura heapanalytics helicone helpscout heroku \
     hetzner honeybadger honeycomb hotjar hubspot humio hunter hygraph ifttt imagekit imagga \
     imgur infracost infura insightly instana intercom ipapi ipdata ipgeolocation ipify ipinfo \
     ipstack jenkins jfrog jina jira jotform jumpcloud kaggle katalon kickbox klarna klaviyo \
     kontent kraken kubecost kucoin lacework langfuse langsmith lastfm launchdarkly lemlist \
     librato linearb linkedin linode livechat livekit lob locationiq logdna loggly loginradius \
     logrocket logz logzio lokalise looker lunchmoney mailboxlayer mailchimp mailerlite \
     mailersend mailgun mailjet mailmodo mailosaur mailtrap mandrill mapbox mapquest maptiler \
     marketo marketstack mastodon mattermost maxmind mediastack meilisearch meraki mercadopago \
     mergify messagebird metabase mindee minimax miro mistral mixpanel mollie moonshot moosend \
     moralis mulesoft nessus netlify netsuite newrelic newsapi nexmo ngrok nightfall nomics novu \
     numverify nutritionix nylas nytimes okta omnisend onelogin onesignal openai opencage \
     openrouter opensea openuv openweather openweathermap opsgenie optimizely oxylabs \
     packagecloud paddle pagerduty pandadoc paperspace papertrail pastebin paypal paystack payu \
     pendo percy perplexity pexels pinata pinecone pingdom pinterest pipedream pipedrive pivotal \
     pixabay plaid planetscale plivo portkey positionstack posthog postman postmark proxycurl \
     pubnub pulumi pushbullet pusher pushover qase quandl quicknode quiknode rapidapi rawg raygun \
     razorpay rebrandly recaptcha recurly retell revenuecat ringcentral roboflow rockset rollbar \
     rootly runpod runscope runway salesforce sambanova samsara saucelabs scaleway scalr scrapfly \
     scrapingbee securitytrails semgrep sendbird sendgrid sendinblue sendpulse sentry serpapi \
     serper serpstack servicenow shippo shipstation shodan shopify shutterstock signalfx signnow \
     sinch slack smartsheet smartystreets snipcart snyk socure sonar sonarcloud sonarqube \
     soundcloud spacelift sparkpost speechmatics splunk spoonacular spotify sqreen squarespace \
     stackhawk statsig statuscake statuspage storyblok strava streamlit stripe stytch sumologic \
     surveymonkey tableau tailscale talkdesk tatum tavily taxjar teamwork telegram telnyx tenable \
     tencent testim thingspeak thousandeyes ticketmaster tiingo tinybird tmdb todoist toggl \
     tomtom transifex travis trello turso twelvedata twilio twitch twitter typeform ubidots umami \
     unleash unsplash uploadcare upstash uptimerobot upwork urlscan userstack vapi veracode \
     vercel veriphone virustotal voiceflow vonage voyage vultr wakatime walmart wandb weatherapi \
     weatherbit weatherstack webex webflow webscraper wechat wepay whoxy wistia wolfram \
     woocommerce wordnik workos worldcoin wrike wufoo xendit yahoo yandex yelp yotpo zabbix \
     zapier zendesk zenhub zenrows zenserp zerobounce zerotier zhipu zipcodebase zoho zscaler \
     zulip zuora",
);

/// Whether `word` names a service: alone, glued to more as in `MAILGUNSIGNING`, or with the word
/// `before` it as in `PagerDuty`.
pub(super) fn is_vendor(before: &[u8], word: &[u8]) -> bool {
    VENDORS.has(word)
        || VENDORS.has(&[before, word].concat())
        || (MIN_GLUED_BYTES..word.len().saturating_sub(2)).any(|end| VENDORS.has(&word[..end]))
}

/// Whether `word` names a service whose name marks a key only as the name of a setting.
pub(super) fn is_platform(word: &[u8]) -> bool {
    PLATFORMS.has(word)
}
